export const byId = (id: string): HTMLElement => document.getElementById(id) as HTMLElement;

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
