// The browser's half of `TemplateView` in widgets.py: it shows markup from the server's templates.

const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };
const ACTIONS = { S: "stand", H: "hit", D: "double", P: "split", R: "surrender" };

// Make the children of `shown` equal those of `wanted`, keeping every node that can be kept.
// Replacing them all would lose the focus, and any click that is under way, at each frame.
function morph(shown, wanted) {
  const children = [...wanted.childNodes];
  while (shown.childNodes.length > children.length) shown.lastChild.remove();
  children.forEach((child, position) => {
    const old = shown.childNodes[position];
    if (!old) return shown.append(child);
    if (old.isEqualNode(child)) return;
    const isSame = old.nodeName === child.nodeName && old.dataset?.key === child.dataset?.key;
    if (!isSame || !old.attributes) return old.replaceWith(child);
    for (const { name } of [...old.attributes]) {
      if (name !== "open" && !child.hasAttribute(name)) old.removeAttribute(name);
    }
    for (const { name, value } of child.attributes) {
      if (old.getAttribute(name) !== value) old.setAttribute(name, value);
    }
    morph(old, child);
  });
}

// Name each cell of a strategy chart, and let the keyboard reach one cell of each panel.
function describeCells(root, selected, focused) {
  for (const table of root.querySelectorAll("table.chart")) {
    const title = table.caption.textContent;
    const cells = [...table.querySelectorAll("td")];
    table.setAttribute("role", "grid");
    for (const cell of cells) {
      const hand = cell.parentNode.cells[0].textContent;
      const upcard = table.rows[0].cells[cell.cellIndex].textContent;
      const action = ACTIONS[cell.textContent[0]] ?? "not learned yet";
      cell.dataset.cell = [title, hand, upcard].join("|");
      cell.setAttribute("aria-label", `${title}, ${hand} against ${upcard}: ${action}. ${cell.title}`);
      cell.setAttribute("aria-selected", cell.dataset.cell === selected);
      cell.tabIndex = -1;
    }
    (cells.find((cell) => cell.dataset.cell === focused) ?? cells[0]).tabIndex = 0;
  }
}

// The elements for which Space and Enter already mean something.
const PRESSABLE = "button:enabled, summary, input, [role=switch], [role=tab][aria-selected=false]";

// Press the visible button whose `aria-keyshortcuts` names the key.
function pressShortcut(event) {
  const key = event.key === " " ? "space" : event.key?.toLowerCase();
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  if (event.target.closest("input:not([readonly]), [aria-expanded=true]")) return;
  if ((key === "space" || key === "enter") && event.target.closest(PRESSABLE)) return;
  for (const button of document.querySelectorAll("button[aria-keyshortcuts]:enabled")) {
    const keys = button.getAttribute("aria-keyshortcuts").toLowerCase().split(" ");
    if (button.offsetParent && keys.includes(key)) {
      // A drop-down list that still has the focus would take this key, and the next, as its own.
      event.preventDefault();
      event.stopPropagation();
      if (!event.target.dataset.cell) event.target.blur();
      return button.click();
    }
  }
}
document.addEventListener("keydown", pressShortcut, { capture: true });

// Unfold the controls that matter on the screen in view, unless the window is as narrow as a phone.
window.unfoldControls = (screen) => {
  for (const fold of document.querySelectorAll("[data-open-on]")) {
    fold.open = innerWidth > 760 && fold.dataset.openOn === screen;
  }
};

// The browser's Back and Forward buttons move between the screens. See page.py.
window.addEventListener("popstate", () => {
  emitEvent("history", new URLSearchParams(location.search).get("screen") ?? "learn");
});

// A file that misses the drop zone must not replace the page.
for (const type of ["dragover", "drop"]) {
  document.addEventListener(type, (event) => event.preventDefault());
}

export default {
  template: `<div class="holecard" @click="click" @keydown="keydown" @submit.prevent="submit"></div>`,
  props: { markup: { type: String, default: "" }, selected: String },
  emits: ["answer", "cell"],
  watch: { markup: "render", selected: "render" },
  mounted() {
    this.render();
  },
  methods: {
    async render() {
      const wanted = document.createElement("template");
      wanted.innerHTML = this.markup;
      describeCells(wanted.content, this.selected, document.activeElement?.dataset.cell);
      const field = wanted.content.querySelector("input");
      morph(this.$el, wanted.content);
      await this.$nextTick(); // The element may be about to become visible.
      if (field?.isConnected) {
        // A field that was not there before is a new question.
        field.focus({ preventScroll: true });
        field.select();
      }
    },
    click({ target, detail: clicks }) {
      const { answer, cell } = target.closest("button[data-answer], [data-cell]")?.dataset ?? {};
      // The second click of a double click would land on a button of the next question.
      if (answer && clicks !== 2) this.$emit("answer", answer);
      if (cell) this.$emit("cell", cell);
    },
    submit({ target }) {
      this.$emit("answer", target.elements.answer.value);
    },
    keydown(event) {
      const cell = event.target.closest("[data-cell]");
      if (cell && ARROWS[event.key]) {
        const [down, right] = ARROWS[event.key];
        const row = cell.closest("table").rows[cell.parentNode.rowIndex + down];
        row?.cells[cell.cellIndex + right]?.closest("td")?.focus();
        event.preventDefault();
      } else if (cell && (event.key === "Enter" || event.key === " ")) {
        cell.click();
        event.preventDefault();
      }
    },
  },
};
