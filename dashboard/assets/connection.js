// Asks the server whether there is anything new, says when it does not answer, and catches up once it does.
{
  const { createElement, useEffect, useState } = window.React;
  const setProps = (id, props) => window.dash_clientside.set_props(id, props);
  const POLL_MILLISECONDS = 1500;
  const MAX_ANSWER_MILLISECONDS = 15000;
  let showFailure = () => {};
  let hasMissed = false; // Whether a request has failed since the page was last drawn.

  // Describes an error of `fetch`, or a response that is not OK.
  async function failureOf(error) {
    const status = error instanceof Response ? error.status : 0;
    const isOurs = status === 503 && error.headers.get("Content-Type")?.startsWith("text/plain");
    let cause = `The server answered with error ${status}.`;
    if (isOurs) cause = await error.clone().text();
    else if (status === 401) cause = "You are signed out, or your token has been revoked.";
    else if (!status || status > 501) cause = "The server cannot be reached.";
    return { cause, isRefusal: status >= 400 && status < 500, needsToken: status === 401 };
  }

  function fail(failure) {
    hasMissed = true;
    showFailure(failure);
  }

  // Dash calls this after every callback. By itself, it reports one that failed only to the console.
  async function callbackResolved(callback, { error }) {
    const failure = error && (await failureOf(error));
    if (callback.output === "message.children") window.shaderdelta.formAnswered(failure);
    else if (failure) fail(failure);
  }

  function greet(visitor, previous) {
    setProps("visitor", { children: visitor.text });
    if (previous.name && !visitor.name) window.shaderdelta.warn("You are signed out, or your token has been revoked.");
  }

  // Redraws the page if it has to be, and returns the news that it then shows.
  function catchUp(news, shown) {
    if (hasMissed) setProps("reconnected", { data: Date.now() });
    // A new request would take the place of a slow one, which would then never end.
    else if (window.shaderdelta.isLoading()) return shown;
    else {
      document.body.classList.remove("moving");
      showFailure(null);
    }
    if (news.visitor.text !== shown.visitor.text) greet(news.visitor, shown.visitor);
    const isDue = hasMissed || JSON.stringify(news) !== JSON.stringify(shown) || document.querySelector(".ticks");
    if (isDue) setProps("changed", { data: Date.now() });
    hasMissed = false;
    return news;
  }

  async function poll(href, shown) {
    for (;;) {
      await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
      if (document.hidden) continue;
      try {
        const response = await fetch(href, { signal: AbortSignal.timeout(MAX_ANSWER_MILLISECONDS) });
        if (!response.ok) throw response;
        shown = catchUp(await response.json(), shown);
      } catch (error) {
        const failure = await failureOf(error);
        // A page that was drawn since the last answer is still the one that its address names.
        if (!hasMissed && !window.shaderdelta.isLoading()) document.body.classList.remove("moving");
        fail(failure);
      }
    }
  }

  // The style sheet dims the page below this notice, and hides it if the address has changed since it was drawn.
  function Connection({ href, news, signIn }) {
    const [failure, setFailure] = useState(null);
    useEffect(() => {
      showFailure = setFailure;
      poll(href, news);
    }, []);
    if (!failure) return null;
    // In a tab of its own, so that forms keep what was typed.
    const link = createElement("a", { href: signIn, target: "_blank" }, "Sign in");
    const advice = failure.needsToken ? [link, " again, and it goes on."] : ["It keeps trying."];
    return createElement(
      "div",
      { id: "outage", className: "notice bad", role: "alert" },
      createElement("p", null, createElement("b", null, failure.cause)),
      createElement("p", null, "This page is not up to date. ", ...advice),
    );
  }

  window.shaderdelta = { ...window.shaderdelta, Connection, callbackResolved };
}
