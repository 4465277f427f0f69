/** The Python editor, which can mark the line of an error. */

import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { python } from "@codemirror/lang-python";
import { indentOnInput, indentUnit, syntaxHighlighting } from "@codemirror/language";
import { StateEffect, StateField } from "@codemirror/state";
import { Decoration, EditorView, keymap, lineNumbers } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";

/** @type {import("@codemirror/state").StateEffectType<number | null>} */
const failAt = StateEffect.define();

/** The mark lasts until the next edit or run. */
const failedLine = StateField.define({
  create: () => Decoration.none,
  update(marks, change) {
    const effect = change.effects.find((each) => each.is(failAt));
    if (effect && effect.value !== null) {
      return Decoration.set(Decoration.line({ class: "failed" }).range(effect.value));
    }
    return effect || change.docChanged ? Decoration.none : marks;
  },
  provide: (field) => EditorView.decorations.from(field),
});

export class Editor {
  #view;

  /**
   * @param {HTMLElement} parent
   * @param {() => void} onChange
   */
  constructor(parent, onChange) {
    const extensions = [
      python(),
      syntaxHighlighting(classHighlighter),
      lineNumbers(),
      history(),
      indentUnit.of("    "),
      indentOnInput(),
      keymap.of([indentWithTab, ...defaultKeymap, ...historyKeymap]),
      failedLine,
      // Nothing may hide past the right edge of a program that the user is asked to read.
      EditorView.lineWrapping,
      EditorView.contentAttributes.of({ "aria-label": "Python. Escape, then Tab, leaves it." }),
      EditorView.updateListener.of((update) => update.docChanged && onChange()),
    ];
    this.#view = new EditorView({ parent, extensions });
  }

  get text() {
    return this.#view.state.doc.toString();
  }

  set text(insert) {
    const changes = { from: 0, to: this.#view.state.doc.length, insert };
    this.#view.dispatch({ changes, selection: { anchor: 0 }, scrollIntoView: true });
  }

  /** @param {number} [line] Counted from 1. Without it, the mark is removed. */
  markError(line) {
    const { doc } = this.#view.state;
    const start = line && line <= doc.lines ? doc.line(line).from : null;
    const scroll = start === null ? [] : [EditorView.scrollIntoView(start, { yMargin: 60 })];
    this.#view.dispatch({ effects: [failAt.of(start), ...scroll] });
  }
}
