// The findings above the picture, and the panel beside it.

const VERBS = { needed: "links", dlopen: "opens", exec: "uses" };

// Text from a package only ever becomes a text node, with its control characters spelled out.
function element(tag, className, ...children) {
  const spell = (char) => `\\u{${char.codePointAt(0).toString(16)}}`;
  const made = document.createElement(tag);
  made.className = className;
  for (const child of children) {
    made.append(typeof child === "string" ? child.replace(/\p{C}/gu, spell) : child);
  }
  return made;
}

function button(className, action, ...children) {
  const made = element("button", className, ...children);
  made.addEventListener("click", action);
  return made;
}

function verdict(picture, reveal) {
  if (!picture.findings.length) {
    const unchecked = picture.nodes.filter((node) => node.state === "unchecked").length;
    const rest = unchecked ? `${unchecked} not found here, and left unchecked` : "";
    const kind = unchecked ? "note" : "clean";
    return [element("div", `finding ${kind}`, element("b", "", "No findings"), rest)];
  }
  return picture.findings.map((finding, number) => {
    const node = picture.nodes.find((each) => each.findings.includes(number));
    const parts = [
      element("b", "", `${finding.severity}[${finding.rule}]`),
      element("span", "", finding.message),
      element("div", "", element("b", "", "Fix:"), finding.fix),
    ];
    const className = `finding ${finding.severity}`;
    return node
      ? button(className, () => reveal(node), ...parts)
      : element("div", className, ...parts);
  });
}

function details(node, picture, reveal) {
  if (!node) return [element("p", "", "Click a file to see who asks for it, and what it loads.")];
  const paragraphs = (lines) => lines.map((line) => element("p", "", line));
  const section = (title, parts) => (parts.length ? [element("h3", "", title), ...parts] : []);
  const list = (edges, other) => {
    const items = edges.map((edge) => {
      const name = button("", () => reveal(edge[other]), edge[other].name);
      const how = [VERBS[edge.kind] + (other === "from" ? " it" : ""), edge.via];
      return element("li", "", name, " ", element("small", "", how.filter(Boolean).join(", ")));
    });
    return items.length ? [element("ul", "", ...items)] : [];
  };
  const findings = node.findings.map((number) => picture.findings[number]);
  const facts = Object.entries(node.details).flatMap(([title, text]) => {
    const parts = paragraphs(text.split("\n"));
    return text.length > 160
      ? [element("details", "", element("summary", "", title), ...parts)]
      : section(title, parts);
  });
  return [
    element("h2", "", node.name),
    ...(node.state === "found" ? [] : [element("span", `key ${node.state}`, node.state)]),
    ...paragraphs([node.path, findings.length ? "" : node.note].filter(Boolean)),
    ...findings.flatMap((finding) => [
      ...section("fix", paragraphs([finding.fix])),
      // The places that were searched have a section of their own.
      ...section("evidence", paragraphs(finding.evidence.filter((e) => !e.startsWith("searched ")))),
    ]),
    ...section("asked for by", list(node.incoming, "from")),
    ...facts,
    ...section("loads", list(node.outgoing, "to")),
  ];
}
