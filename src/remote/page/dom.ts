type Child = Node | string | false | null | undefined;

/** Strings among the children stay text. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]> = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const made = Object.assign(document.createElement(tag), properties);
  fill(made, ...children);
  return made;
}

export function fill(parent: Element, ...children: Child[]): void {
  parent.replaceChildren(...children.filter((child): child is Node | string => Boolean(child)));
}

export function button(label: string, onclick: () => unknown, className = ""): HTMLButtonElement {
  return element("button", { type: "button", className, onclick: () => void onclick() }, label);
}

export function form(className: string, onSubmit: () => unknown, ...children: Child[]): HTMLFormElement {
  const onsubmit = (event: Event): void => {
    event.preventDefault();
    onSubmit();
  };
  return element("form", { className, onsubmit }, ...children);
}

/** The only way in for markup, which must come from the export's drawing code. */
export function drawn(html: string): HTMLElement {
  return Object.assign(element("div"), { innerHTML: html });
}

/** Calls `draw` only when one of the values differs from last time, so that focus and selection survive. */
export function whenChanged<Values extends unknown[]>(draw: (...values: Values) => void): (...values: Values) => void {
  let last: Values | undefined;
  return (...values) => {
    if (last?.every((value, index) => value === values[index])) return;
    last = values;
    draw(...values);
  };
}
