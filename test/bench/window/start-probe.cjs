// Loaded into Electron ahead of either app. It prints when the page was usable, once that has taken a key if it has a field.
const { app } = require('electron');

// The app would take this file for a folder to open.
process.argv.splice(process.argv.indexOf('--require'), 2);

app.once('web-contents-created', (_event, page) => {
  page.once('dom-ready', async () => {
    const run = (script) => page.mainFrame.executeJavaScript(script);
    const paintedAt = await run(process.env.PAINT_SCRIPT);
    const text = () => run("document.querySelector('textarea')?.value ?? null");
    const before = await text();
    page.sendInputEvent({ type: 'char', keyCode: 'x' });
    while (before !== null && (await text()) === before);
    console.log(paintedAt);
    app.quit();
  });
});
