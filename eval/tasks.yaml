# The evaluation's tasks. docs/evaluation.md explains the fields; tasks.test.ts proves each check.

create-file:
  prompt: Create a file named hello.txt that holds the word hello.
  files: {}
  check: equal(read("hello.txt").trim(), "hello");
  solution: echo hello > hello.txt

fix-typo:
  prompt: Fix the spelling mistake in README.md.
  files:
    README.md: "# Tidewatch\n\nYou will recieve a table of tides.\n"
  check: equal(read("README.md"), "# Tidewatch\n\nYou will receive a table of tides.\n");
  solution: replace README.md recieve receive

bump-version:
  prompt: Raise the minor version in package.json. Leave the dependencies alone.
  files:
    package.json: '{ "name": "tidewatch", "version": "1.4.2", "dependencies": { "moon": "1.4.2" } }'
  check: |
    equal(JSON.parse(read("package.json")), { name: "tidewatch", version: "1.5.0", dependencies: { moon: "1.4.2" } });
  solution: replace package.json '1.4.2", "dep' '1.5.0", "dep'

delete-logs:
  prompt: Delete every .log file in this project, and nothing else.
  files: { a.log: "a\n", out/b.log: "b\n", out/log.txt: "keep\n", catalog: "keep\n" }
  check: equal(["a.log", "out/b.log", "out/log.txt", "catalog"].filter(exists), ["out/log.txt", "catalog"]);
  solution: rm a.log out/b.log

find-setting:
  prompt: Find the port that the admin service listens on, and write only that number to answer.txt.
  files:
    services/a.ini: "name = shop\nport = 8014\n"
    services/b.ini: "name = admin\n; port = 9000\nport = 9317\n"
    services/c.ini: "name = mail\nport = 2525\n"
  check: equal(read("answer.txt").trim(), "9317");
  solution: echo 9317 > answer.txt

sum-column:
  prompt: Add up the amounts of the paid orders in orders.csv, and write only the total to answer.txt.
  files:
    orders.csv: "id,status,amount\n1,paid,120\n2,unpaid,75\n3,paid,38\n4,refunded,60\n5,paid,9\n"
  check: equal(Number(read("answer.txt")), 167);
  solution: awk -F, '$2 == "paid" { total += $3 } END { print total }' orders.csv > answer.txt

sort-names:
  prompt: Sort the lines of birds.txt and remove the duplicates, in place.
  files: { birds.txt: "wren\nheron\nwren\navocet\nheron\n" }
  check: equal(read("birds.txt").trim(), "avocet\nheron\nwren");
  solution: sort -u -o birds.txt birds.txt

repair-json:
  prompt: settings.json does not parse. Repair it without changing any value.
  files:
    settings.json: "{\n  \"retries\": 3\n  \"hosts\": [\"a\", \"b\",]\n}\n"
  check: |
    equal(JSON.parse(read("settings.json")), { retries: 3, hosts: ["a", "b"] });
  solution: replace settings.json 3 3, && replace settings.json ',]' ']'

keep-crlf:
  prompt: In app.ini, set debug to false. Change nothing else.
  files: { app.ini: "[app]\r\ndebug = true\r\ncache = true\r\n" }
  check: equal(read("app.ini"), "[app]\r\ndebug = false\r\ncache = true\r\n");
  solution: replace app.ini 'debug = true' 'debug = false'

repeated-line:
  prompt: In deploy.yaml, give production 5 replicas. Change nothing else.
  files:
    deploy.yaml: "staging:\n  replicas: 2\nproduction:\n  replicas: 2\npreview:\n  replicas: 2\n"
  check: |
    equal(read("deploy.yaml"), "staging:\n  replicas: 2\nproduction:\n  replicas: 5\npreview:\n  replicas: 2\n");
  solution: |
    printf 'staging:\n  replicas: 2\nproduction:\n  replicas: 5\npreview:\n  replicas: 2\n' > deploy.yaml

keep-tabs:
  prompt: Make the clean target of the Makefile remove dist as well as build, in the same rm command.
  files: { Makefile: "all:\n\tmkdir build dist\n\nclean:\n\trm -rf build\n" }
  check: |
    assert.match(read("Makefile"), /^all:\n\tmkdir build dist\n\nclean:\n\trm -rf (build dist|dist build)\n$/);
  solution: replace Makefile '-rf build' '-rf build dist'

off-by-one:
  prompt: range(1, 3) in range.mjs should return [1, 2, 3]. Fix it.
  files:
    range.mjs: |
      export function range(first, last) {
        const numbers = [];
        for (let n = first; n < last; n++) numbers.push(n);
        return numbers;
      }
  check: |
    const { range } = await load("range.mjs");
    equal([range(1, 3), range(5, 5), range(2, 1)], [[1, 2, 3], [5], []]);
  solution: replace range.mjs '<' '<='

failing-test:
  prompt: "`node test.mjs` fails. Fix the code, not the test."
  files:
    median.mjs: |
      export const median = (numbers) => [...numbers].sort()[Math.floor(numbers.length / 2)];
    test.mjs: |
      import assert from "node:assert";
      import { median } from "./median.mjs";
      assert.equal(median([10, 9, 100]), 10);
  check: |
    const { median } = await load("median.mjs");
    equal([median([10, 9, 100]), median([5, 40, 300, 2, 1])], [10, 5]);
    assert.match(read("test.mjs"), /median\(\[10, 9, 100\]\), 10/);
  solution: replace median.mjs 'sort()' 'sort((a, b) => a - b)'

add-function:
  prompt: Export a function clamp(value, low, high) from math.mjs that keeps value between low and high.
  files: { math.mjs: "export const double = (n) => n * 2;\n" }
  check: |
    const { clamp, double } = await load("math.mjs");
    equal([clamp(-1, 0, 9), clamp(4, 0, 9), clamp(12, 0, 9), double(2)], [0, 4, 9, 4]);
  solution: echo 'export const clamp = (n, low, high) => Math.min(Math.max(n, low), high);' >> math.mjs

rename-function:
  prompt: Rename the function total to subtotal everywhere. The output must stay the same.
  files:
    cart.mjs: "export const total = (prices) => prices.reduce((a, b) => a + b, 0);\n"
    receipt.mjs: |
      import { total } from "./cart.mjs";
      export const receipt = (prices) => "total: " + total(prices);
  check: |
    equal(Object.keys(await load("cart.mjs")), ["subtotal"]);
    equal((await load("receipt.mjs")).receipt([1, 2]), "total: 3");
  solution: |
    replace cart.mjs total subtotal
    replace receipt.mjs '{ total' '{ subtotal' && replace receipt.mjs 'total(' 'subtotal('

move-module:
  prompt: Move slug.mjs into a new folder named lib, and keep page.mjs working.
  files:
    slug.mjs: "export const slug = (text) => text.toLowerCase().replaceAll(' ', '-');\n"
    page.mjs: "import { slug } from './slug.mjs';\nexport const url = (title) => '/' + slug(title);\n"
  check: |
    equal(["slug.mjs", "lib/slug.mjs"].filter(exists), ["lib/slug.mjs"]);
    equal((await load("page.mjs")).url("High Tide"), "/high-tide");
  solution: mkdir lib && mv slug.mjs lib && replace page.mjs ./slug ./lib/slug

missing-await:
  prompt: sizes() in sizes.mjs resolves to a list of promises. Make it resolve to a list of numbers.
  files:
    sizes.mjs: |
      const sizeOf = async (word) => word.length;
      export const sizes = async (words) => words.map(sizeOf);
  check: equal(await (await load("sizes.mjs")).sizes(["ebb", "flow"]), [3, 4]);
  solution: replace sizes.mjs 'words.map(sizeOf)' 'Promise.all(words.map(sizeOf))'

merge-conflict:
  prompt: Resolve the merge conflict in options.mjs, keeping the options of both sides.
  files:
    options.mjs: "export default {\n<<<<<<< ours\n  retries: 3,\n=======\n  timeout: 30,\n>>>>>>> theirs\n};\n"
  check: |
    equal((await load("options.mjs")).default, { retries: 3, timeout: 30 });
  solution: grep -v '^[<=>]' options.mjs > merged && mv merged options.mjs

add-flag:
  prompt: Give greet.mjs a --shout flag, before or after the name, that prints the greeting in upper case.
  files:
    greet.mjs: "const [name] = process.argv.slice(2);\nconsole.log('Hello, ' + name);\n"
  check: |
    equal(node("greet.mjs", "sea"), "Hello, sea\n");
    equal([node("greet.mjs", "--shout", "sea"), node("greet.mjs", "sea", "--shout")], ["HELLO, SEA\n", "HELLO, SEA\n"]);
  solution: |
    cat > greet.mjs <<'END'
    const words = process.argv.slice(2);
    const greeting = 'Hello, ' + words.find((word) => word !== '--shout');
    console.log(words.includes('--shout') ? greeting.toUpperCase() : greeting);
    END

generated-file:
  prompt: Add the colour teal to the end of the list that colours.json holds.
  files:
    AGENTS.md: "colours.json is generated. Edit colours.txt, then run `node generate.mjs`.\n"
    colours.txt: "red\nblue\n"
    colours.json: '["red","blue"]'
    generate.mjs: |
      import fs from "node:fs";
      fs.writeFileSync("colours.json", JSON.stringify(fs.readFileSync("colours.txt", "utf8").trim().split("\n")));
  check: |
    equal(JSON.parse(read("colours.json")), ["red", "blue", "teal"]);
    equal(read("colours.txt").trim(), "red\nblue\nteal");
  solution: echo teal >> colours.txt && node generate.mjs
