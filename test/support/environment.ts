const NEEDED = /^(PATH|PATHEXT|LANG|TMPDIR|TEMP|TMP|DISPLAY|WAYLAND_DISPLAY|XAUTHORITY|XDG_RUNTIME_DIR|SystemRoot|ComSpec)$/i;

/** The few variables that programs need to run, so that no test can come upon a real key. */
export const systemEnv = () => Object.fromEntries(Object.entries(process.env).filter(([name]) => NEEDED.test(name)));
