// Keeping a page current.

const BREATHER = 300; // milliseconds, so that a flood of hints is a trickle of calls

/**
 * Call `refresh` now and then, never twice at once, until `signal` aborts or it returns false.
 * A hidden tab asks less often. Returns a function that asks for a refresh right away.
 */
export function poll(signal, seconds, refresh, onProblem) {
  let timer;
  let running = false;
  let again = false;

  async function now() {
    clearTimeout(timer);
    if (signal.aborted) return;
    if (running) return void (again = true);
    running = true;
    let goOn = true;
    try {
      goOn = (await refresh()) !== false;
      onProblem(null);
    } catch (error) {
      goOn = error.passing;
      if (!signal.aborted) onProblem(error);
    }
    running = false;
    if (again) timer = setTimeout(now, BREATHER);
    else if (goOn) timer = setTimeout(now, 1000 * (document.hidden ? 20 : seconds));
    again = false;
  }

  document.addEventListener("visibilitychange", () => document.hidden || now(), { signal });
  window.addEventListener("online", now, { signal });
  timer = setTimeout(now);
  return now;
}
