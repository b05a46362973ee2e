// Zooming and panning a scope, by pointer and by keys.

import {html} from "../dom.js";

const LEAST_DRAG_PIXELS = 6;

/**
 * @param {HTMLElement} surface
 * @param {import("./viewport.js").Viewport} viewport
 * @param {object} scope
 * @param {() => {left: number, width: number}} scope.bounds Where the time axis lies on the page.
 * @param {(time: number | null) => void} scope.point
 * @param {(time: number) => void} scope.click
 */
export function addGestures(surface, viewport, {bounds, point, click}) {
  const band = html("div.band", {hidden: true});
  surface.append(band);
  const shareAt = (x) => Math.min(Math.max((x - bounds().left) / bounds().width, 0), 1);
  const timeAt = (x) => {
    const [from, to] = viewport.range;
    return from + shareAt(x) * (to - from);
  };

  let anchor = null;
  const letGo = () => {
    anchor = null;
    band.hidden = true;
  };
  surface.onpointerdown = ({button, clientX, pointerId}) => {
    if (button !== 0 || viewport.isFollowing) return;
    anchor = clientX;
    surface.setPointerCapture(pointerId);
  };
  surface.onpointermove = ({clientX}) => {
    point(viewport.isFollowing ? null : timeAt(clientX));
    if (anchor === null) return;
    band.hidden = false;
    band.style.left = `${Math.min(anchor, clientX) - surface.getBoundingClientRect().left}px`;
    band.style.width = `${Math.abs(clientX - anchor)}px`;
  };
  surface.onpointerup = ({clientX}) => {
    if (anchor === null) return;
    if (Math.abs(clientX - anchor) < LEAST_DRAG_PIXELS) click(timeAt(clientX));
    else viewport.select(timeAt(Math.min(anchor, clientX)), timeAt(Math.max(anchor, clientX)));
    letGo();
  };
  surface.onpointercancel = letGo;
  surface.onpointerleave = () => point(null);
  surface.ondblclick = () => viewport.reset();

  // A plain turn of the wheel is left to scroll the page. Browsers report a pinch as one with Ctrl.
  surface.addEventListener("wheel", (event) => {
    if (event.ctrlKey) viewport.zoom(2 ** (event.deltaY / 100), shareAt(event.clientX));
    else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) viewport.pan(event.deltaX / bounds().width);
    else return;
    event.preventDefault();
  }, {passive: false});

  surface.onkeydown = (event) => {
    const action = {
      "+": () => viewport.zoom(0.5),
      "=": () => viewport.zoom(0.5),
      "-": () => viewport.zoom(2),
      0: () => viewport.reset(),
      ArrowLeft: () => viewport.pan(-0.25),
      ArrowRight: () => viewport.pan(0.25),
    }[event.key];
    if (!action || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    action();
  };
}
