// Numbers and names as people read them.

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const percent = (share) => `${Math.round(share * 100)}%`;

export function duration(minutes) {
  const seconds = Math.round(minutes * 60);
  if (seconds < 3600 && seconds % 60) return `${seconds > 60 ? `${Math.floor(seconds / 60)} min ` : ""}${seconds % 60} s`;
  const whole = Math.round(minutes);
  const parts = [[Math.floor(whole / 1440), "d"], [Math.floor(whole / 60) % 24, "h"], [whole % 60, "min"]];
  return parts.filter(([number]) => number).map((part) => part.join(" ")).join(" ") || "0 min";
}

export const when = (moment) => new Date(moment).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export const label = (step) => step.text ?? step.id ?? "A picture";

/** The server counts characters in code points; a JavaScript string counts some of them twice. */
export const characters = (text) => Array.from(text ?? "");
