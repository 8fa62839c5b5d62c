/** Anything that can be drawn. A component knows nothing of the screen: it only turns a width into lines. */
export interface Component {
  /** Lines of at most `width` columns, each styled on its own. The array may be cached, so callers never change it. */
  render(width: number): readonly string[];
  /** Receives one key or one paste at a time while the component has the focus. */
  handleInput?(data: string): void;
  /** Key releases, which only some terminals report, are dropped unless this is true. */
  wantsKeyRelease?: boolean;
  /** Forgets cached lines, for instance because the theme changed. */
  invalidate(): void;
}

/** A component with a caret. While `focused`, it puts {@link CURSOR_MARKER} in its lines. */
export interface Focusable {
  focused: boolean;
}

/** Takes up no columns. The screen removes it and puts the terminal's own cursor there. */
export const CURSOR_MARKER = "\x1b_pi:c\x07";

export function isFocusable(component: Component | null): component is Component & Focusable {
  return component !== null && "focused" in component;
}

/** Stacks its children from top to bottom. */
export class Container implements Component {
  children: Component[] = [];

  addChild(component: Component): void {
    this.children.push(component);
  }

  removeChild(component: Component): void {
    const index = this.children.indexOf(component);
    if (index >= 0) this.children.splice(index, 1);
  }

  clear(): void {
    this.children = [];
  }

  invalidate(): void {
    // Components written in JavaScript often leave the method out.
    for (const child of this.children) child.invalidate?.();
  }

  render(width: number): readonly string[] {
    return this.children.flatMap((child) => child.render(width));
  }
}
