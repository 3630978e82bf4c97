// Helpers for the pages' scripts.

import type { Color, Key } from '@lichess-org/chessground/types';

export const byId = (id: string): HTMLElement => document.getElementById(id) as HTMLElement;

/** What `makePage` put into the page. */
export const pageData = <Data>(): Data => JSON.parse(byId('data').textContent ?? '');

/** Appends an element. The text is never read as markup. */
export function add<Tag extends keyof HTMLElementTagNameMap>(parent: Element, tag: Tag, text = '', className = '') {
  return Object.assign(parent.appendChild(document.createElement(tag)), { textContent: text, className });
}

export const turnOf = (fen: string): Color => (fen.split(' ')[1] === 'b' ? 'black' : 'white');

export const squaresOf = (uci: string): [from: Key, to: Key] => [uci.slice(0, 2) as Key, uci.slice(2, 4) as Key];
