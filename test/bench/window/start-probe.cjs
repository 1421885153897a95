// Loaded into Electron ahead of either app. It prints when the page was usable, and what a key then did.
const { app } = require('electron');

// The app would take this file for a folder to open.
process.argv.splice(process.argv.indexOf('--require'), 2);

app.once('web-contents-created', (_event, page) => {
  page.once('dom-ready', async () => {
    const run = (script) => page.mainFrame.executeJavaScript(script);
    const paintedAt = await run(process.env.PAINT_SCRIPT);
    page.sendInputEvent({ type: 'char', keyCode: 'x' });
    console.log(JSON.stringify({ paintedAt, typed: await run(process.env.TYPED_SCRIPT) }));
    app.quit();
  });
});
