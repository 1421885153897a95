export const threads = (page) => page.getByRole('list', { name: 'Threads' }).getByRole('button');
export const openedThread = (page) => page.getByRole('region', { name: 'Thread' });

/** In a narrow window, the mailboxes are behind a button. */
export async function openMailbox(page, name) {
  const [list, opener] = [
    page.getByRole('list', { name: 'Mailboxes' }),
    page.getByRole('button', { name: 'Mailboxes:' }),
  ];
  await list.or(opener).first().waitFor();
  if (!(await list.isVisible())) await opener.click();
  await list.getByRole('button', { name }).click();
}
