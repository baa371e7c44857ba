// The components of components/widgets.py. React sets all text as text.
{
  const element = (...parts) => window.React.createElement(...parts);

  async function copy(text) {
    if (navigator.clipboard) return navigator.clipboard.writeText(text);
    // Browsers keep that for HTTPS and loopback.
    const area = Object.assign(document.createElement("textarea"), { value: text, className: "unseen" });
    document.body.append(area);
    area.select();
    const isCopied = document.execCommand("copy");
    area.remove();
    if (!isCopied) throw new Error("the browser refused");
  }

  function CopyButton({ label, href }) {
    const [outcome, setOutcome] = window.React.useState(null);
    async function onClick() {
      try {
        const response = await fetch(href);
        if (!response.ok) throw new Error(await response.text());
        await copy(await response.text());
        setOutcome("copied");
        setTimeout(() => setOutcome(null), 4000);
      } catch {
        setOutcome("failed");
      }
    }
    if (outcome === "failed") return element("a", { href, download: "", className: "button" }, "Not copied: download it");
    return element("button", { onClick, "aria-live": "polite" }, outcome ? "✓ Copied" : label);
  }

  // Enough to tell apart the parts of assembly, of IR and of GLSL, without knowing which of them a line is.
  const TOKENS = {
    comment: String.raw`\/\/.*|(?<=^|\s);.*|^\s*#.*`,
    label: String.raw`\b(?:BB|B|b)\d+\b|\.L\w+|@[\w.]+`,
    register: String.raw`%[\w.]+|\b[vsg](?:\d+(?:\.\d+)?\b|\[\d+:\d+\])|\b(?:vcc|exec|scc|m0)\b`,
    literal: String.raw`(?<![\w.])-?(?:0x[\da-fA-F]+|\d+\.?\d*(?:e[-+]?\d+)?)`,
    keyword: String.raw`\b(?:if|else|loop|for|while|break|continue|return|discard|phi|select|uniform|layout|const|void)\b`,
  };
  const TOKEN = new RegExp(Object.entries(TOKENS).map(([kind, pattern]) => `(?<${kind}>${pattern})`).join("|"), "g");

  function highlighted(text) {
    const parts = [];
    let end = 0;
    for (const match of text.matchAll(TOKEN)) {
      const className = Object.keys(TOKENS).find((kind) => match.groups[kind] !== undefined);
      parts.push(text.slice(end, match.index), element("span", { className, key: match.index }, match[0]));
      end = match.index + match[0].length;
    }
    return [...parts, text.slice(end)];
  }

  const SIGNS = { removed: "−", added: "+", "moved-out": "<", "moved-in": ">" };

  // Puts the lines that came opposite those that went.
  function paired(rows) {
    const pairs = [];
    let next = 0; // The first pair whose after side is still free.
    for (const [kind, before, after, beforeLine, afterLine] of rows) {
      const left = { kind, text: before, line: beforeLine };
      const right = { kind, text: after, line: afterLine };
      if (kind === "added" || kind === "moved-in") (pairs[next++] ??= [null, null])[1] = right;
      else if (kind === "removed" || kind === "moved-out") pairs.push([left, null]);
      else next = pairs.push([left, right]);
    }
    return pairs;
  }

  function cells(side, key) {
    const className = side?.kind ?? "absent";
    const sign = SIGNS[side?.kind] ?? "";
    const text = (side?.text ?? "").replace(/(?<=\S) {3,};/, "  ;"); // Disassemblers put comments far to the right.
    return [
      element("td", { key: `line${key}`, className: `line ${className}` }, side?.line),
      element("td", { key, className: `code ${className}`, "data-sign": sign }, highlighted(text)),
    ];
  }

  function Listing({ rows, sides, label, omitted }) {
    const remark = (key, text) => element("tr", { key, className: "gap" }, element("td", { colSpan: 2 * sides }, text));
    const body = window.React.useMemo(
      () =>
        paired(rows).map((pair, index) =>
          pair[0]?.kind === "gap" ? remark(index, "⋯") : element("tr", { key: index }, pair.slice(0, sides).flatMap(cells)),
        ),
      [rows],
    );
    const names = sides === 2 ? ["Before", "After"] : [""];
    const columns = names.flatMap((name) => [element("col", { key: `line${name}`, width: 44 }), element("col", { key: name })]);
    const headings = names.map((name) => element("th", { key: name, colSpan: 2 }, name));
    const rest = omitted ? remark("rest", `${omitted} more lines are not shown.`) : null;
    return element(
      "div",
      { className: "listing", tabIndex: 0, role: "region", "aria-label": label },
      element(
        "table",
        null,
        element("colgroup", null, columns),
        sides === 2 && element("thead", null, element("tr", null, headings)),
        element("tbody", null, body, rest),
      ),
    );
  }

  window.shaderdelta = { ...window.shaderdelta, CopyButton, Listing };
}
