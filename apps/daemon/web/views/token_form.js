import {token} from "../api.js";
import {html} from "../dom.js";

/** Asks for the daemon's token, keeps it, and calls `done`. */
export function tokenForm(wasWrong, done) {
  const field = html("input", {
    type: "password", required: true, autocomplete: "current-password",
    pattern: "\\s*[!-~]+\\s*", title: "One word of ASCII",
  });
  const onsubmit = (event) => {
    event.preventDefault();
    token.set(field.value.trim());
    done();
  };
  return html("form.panel.token", {onsubmit},
    html("h1", {}, "This daemon needs its token"),
    html("p", {}, "It is the one in ", html("code", {}, "--token-file"), " or ",
      html("code", {}, "$PULSELINE_TOKEN"), ". The page keeps it until this tab closes."),
    wasWrong && html("p.notice.error", {role: "alert"}, "The daemon did not accept that token."),
    html("label", {}, "Token", field),
    html("button.primary", {}, "Unlock"));
}
