// A component turns a width into lines. `TUI` puts components on a terminal; see docs/tui.md.
import { Container, getMarkdownTheme, Markdown, Text } from "belay-agent/tui";

const page = new Container();
page.addChild(new Text("Shopping", 0, 0));
page.addChild(new Markdown("| Item | Count |\n|--|--|\n| 林檎 | **3** |", 0, 0, getMarkdownTheme()));
console.log(page.render(30).join("\n"));
