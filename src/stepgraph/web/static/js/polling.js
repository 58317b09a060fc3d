import { redraw } from "./ui.js";

/** Call `refresh` every second while `needed()` holds, one call at a time. Returns the function that ends this. */
export function poll(needed, refresh) {
  let waiting = false;
  const timer = setInterval(async () => {
    if (waiting || !needed()) return;
    waiting = true;
    await refresh().catch(() => {}); // The next second tries again.
    waiting = false;
    redraw();
  }, 1000);
  return () => clearInterval(timer);
}
