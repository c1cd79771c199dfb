// Care for the pointer and the keyboard, while the page changes under them.

import { byId, isGameKey } from "./dom.js";

const [SAME_SPOT, SAME_SPOT_BY_FINGER, MOMENT] = [3, 20, 1000]; // pixels and milliseconds

/** What a control is called before and after it is drawn anew. */
const nameOf = (element) => element.dataset.place || element.name || element.ariaLabel || element.textContent;

/**
 * The second click of a double click, or a held Enter, would act on whatever the first has brought up.
 * So would a slower second click, where another button has taken the place of the first.
 */
export function ignoreRepeats(element) {
  let last = null; // the latest click on a button

  function isOnNewcomer({ type, detail, target, pointerType, clientX: x, clientY: y, timeStamp: time }) {
    const pressed = type === "click" && detail && target.closest("button");
    if (!pressed) return false;
    const isNear = last && Math.hypot(x - last.x, y - last.y) <= (pointerType === "touch" ? SAME_SPOT_BY_FINGER : SAME_SPOT);
    if (isNear && time - last.time < MOMENT && !last.pressed.offsetParent && nameOf(pressed) !== nameOf(last.pressed)) return true;
    last = { x, y, time, pressed };
    return false;
  }

  for (const type of ["mousedown", "click", "keydown"]) {
    const ignore = (event) => {
      const isRepeat = event.detail > 1 || (event.repeat && !/^(Arrow|Tab|Page)/.test(event.key)) || isOnNewcomer(event);
      if (!isRepeat || event.target.closest(".repeatable, input, select")) return;
      event.preventDefault();
      event.stopPropagation();
    };
    element.addEventListener(type, ignore, { capture: true });
  }
}

/**
 * A control that is drawn anew keeps the focus. While it is away or disabled, the focus waits on the game's status,
 * or on the title.
 */
export function keepFocus(element) {
  const isUsable = (it) => it.isConnected && !it.disabled && !it.closest("[hidden]");
  let [latest, shelter] = [null, null]; // the control that had the focus last, and where that waits for it
  element.addEventListener("focusin", ({ target }) => target === shelter || ([latest, shelter] = [target, null]));
  const restore = (changes) => {
    const wasTakenOut = changes.some(({ removedNodes }) => [...removedNodes].some((node) => node.contains(latest)));
    if (!latest || (isUsable(latest) && !wasTakenOut && !shelter)) return;
    const controls = [...element.querySelectorAll(latest.tagName)];
    const heir = controls.find((it) => nameOf(it) === nameOf(latest) && isUsable(it));
    shelter = heir ? null : byId(byId("table").hidden ? "title" : "status");
    (heir ?? shelter).focus({ preventScroll: true });
  };
  new MutationObserver(restore).observe(element, { subtree: true, childList: true, attributeFilter: ["disabled", "hidden"] });
}

/** A menu that has the focus would take letters as the start of an entry's name. */
export function keepKeysForTheGame(menu) {
  menu.addEventListener("keydown", (event) => /^\S$/.test(event.key) && isGameKey(event) && event.preventDefault());
}
