import type { Key } from '@lichess-org/chessground/types';

export const byId = (id: string): HTMLElement => document.getElementById(id) as HTMLElement;

/** What `makePage` put into the page. */
export const pageData = <Data>(): Data => JSON.parse(byId('data').textContent ?? '');

/** Appends an element. The text is never read as markup. */
export function add<Tag extends keyof HTMLElementTagNameMap>(
  parent: Element,
  tag: Tag,
  text = '',
): HTMLElementTagNameMap[Tag] {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  return element;
}

export const squaresOf = (uci: string): [from: Key, to: Key] => [uci.slice(0, 2) as Key, uci.slice(2, 4) as Key];

/** Shows a dialog, and gives the value of the button that closed it. Escape gives an empty one. */
export function ask(id: string): Promise<string> {
  const dialog = byId(id) as HTMLDialogElement;
  dialog.returnValue = '';
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener('close', () => resolve(dialog.returnValue), { once: true }));
}
