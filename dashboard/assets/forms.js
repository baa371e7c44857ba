// Sends forms to framework/actions.py, one at a time, and draws their inputs.
{
  const { createElement, useEffect, useRef, useState } = window.React;
  const setProps = (id, props) => window.dash_clientside.set_props(id, props);
  const waiting = []; // The first has been sent. Dash would drop its answer if another followed at once.

  const html = (type, props) => ({ namespace: "dash_html_components", type, props });
  const closeMessage = () => setProps("message", { children: null });

  function warn(...sentences) {
    const children = sentences.map((sentence) => html("P", { children: sentence }));
    setProps("message", { children: html("Div", { className: "notice bad", children }) });
  }

  document.addEventListener("click", ({ target }) => target.closest("#message") && closeMessage());
  document.addEventListener("keydown", ({ key }) => key === "Escape" && closeMessage());
  addEventListener("navigated", closeMessage);

  const encoded = (file) =>
    new Promise((resolve, reject) => {
      const reader = Object.assign(new FileReader(), {
        onload: () => resolve([file.name, reader.result.split(",").at(-1)]),
        onerror: () => reject(new Error(`${file.name} cannot be read. If it has changed, choose it again.`)),
      });
      reader.readAsDataURL(file);
    });

  async function fieldsOf(form) {
    const fields = Object.fromEntries(new FormData(form));
    for (const input of form.querySelectorAll("[type=file]")) {
      fields[input.name] = Object.fromEntries(await Promise.all([...input.files].map(encoded)));
    }
    return { ...fields, ...form.dataset, form: form.getAttribute("id"), at: Date.now() };
  }

  function enqueue(fields) {
    if (waiting.some((other) => other.form === fields.form)) return; // A double click
    if (waiting.push(fields) === 1) setProps("submitted", { data: fields });
  }

  document.addEventListener("submit", (event) => {
    if (!event.target.matches("form.action")) return;
    event.preventDefault();
    closeMessage();
    fieldsOf(event.target).then(enqueue, (error) => warn(`That did not work: ${error.message}`));
  });

  // Takes the outcome of the form that was sent. Without a refusal, nobody knows whether the server had acted.
  function formAnswered(failure) {
    if (failure) {
      const outcome = failure.isRefusal ? "That did not work." : "That may not have worked.";
      warn(`${outcome} ${failure.cause}`, "What you typed is kept, so that you can try again.");
    }
    waiting.shift();
    if (waiting.length) setTimeout(() => setProps("submitted", { data: waiting[0] }));
  }

  function formSucceeded({ form, goTo }) {
    window.shaderdelta.emptyForm(form);
    if (goTo) window.shaderdelta.open(goTo);
    setProps("changed", { data: Date.now() });
  }

  // The browser holds its text, so a redraw cannot reset it.
  function TextInput({ name, value, placeholder }) {
    return createElement("input", { type: "text", name, defaultValue: value, placeholder, autoComplete: "off" });
  }

  // Half of what a request may hold, since files travel as Base64.
  const MAX_MEGABYTES = 8;

  function FileInput({ name }) {
    const input = useRef(null);
    const [files, setFiles] = useState([]);

    function choose(chosen) {
      const transfer = new DataTransfer();
      for (const file of chosen) transfer.items.add(file);
      input.current.files = transfer.files;
      const bytes = chosen.reduce((sum, file) => sum + file.size, 0);
      const refusal = `These files have more than ${MAX_MEGABYTES} MB. Remove some.`;
      input.current.setCustomValidity(bytes > MAX_MEGABYTES * 2 ** 20 ? refusal : "");
      setFiles(chosen);
    }

    useEffect(() => input.current.form.addEventListener("reset", () => input.current && choose([])), []);

    function item(file, index) {
      function onClick(event) {
        event.preventDefault(); // The label around it would open the chooser.
        choose(files.filter((other) => other !== file));
        input.current.focus();
      }
      const button = createElement("button", { type: "button", onClick, "aria-label": `Remove ${file.name}` }, "Remove");
      return createElement("span", { key: index, className: "file" }, createElement("span", null, file.name), button);
    }

    const onChange = () => choose([...input.current.files]);
    return [createElement("input", { key: "input", ref: input, type: "file", multiple: true, name, onChange }), files.map(item)];
  }

  window.shaderdelta = { ...window.shaderdelta, FileInput, TextInput, formAnswered, formSucceeded, warn };
}
