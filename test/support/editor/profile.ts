import { cpSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { inject } from 'vitest';
import { systemEnv } from '../environment';
import { makeFolder, writeFiles, type Files } from '../folders';
import type { ScriptedModel } from '../model';
import { Driver } from './driver';

export const THEMES = { dark: 'Dark Modern', light: 'Light Modern', contrast: 'Default High Contrast' };

export interface EditorOptions {
  /** Points Shoal at this model through the environment. Leave it out to see the first run. */
  model?: ScriptedModel;
  /** Written into the workspace. */
  files?: Files;
  /** A folder to open in place of a fresh one, or `false` for an empty window. */
  workspace?: string | false;
  /** Further folders, which make it a multi-root workspace. */
  moreFolders?: string[];
  /** User settings, by their full names. */
  settings?: Record<string, unknown>;
  env?: Record<string, string>;
  /** Folders of further extensions, unpackaged. */
  extensions?: string[];
  theme?: keyof typeof THEMES;
  /** The window's size. The sidebar's is set with `resizeSidebar`. */
  width?: number;
  height?: number;
  /** Device pixels to a CSS pixel, for sharp screenshots. */
  pixelRatio?: number;
  /** `false` opens the folder in Restricted Mode. */
  trusted?: boolean;
}

const QUIET_SETTINGS = {
  'chat.disableAIFeatures': true,
  'extensions.autoCheckUpdates': false,
  'extensions.ignoreRecommendations': true,
  'git.openRepositoryInParentFolders': 'never',
  // It would watch every port on the machine, and announce those of other tests.
  'remote.autoForwardPorts': false,
  'security.workspace.trust.startupPrompt': 'never',
  'telemetry.telemetryLevel': 'off',
  'terminal.integrated.gpuAcceleration': 'off',
  'typescript.disableAutomaticTypeAcquisition': true,
  'update.mode': 'none',
  'window.dialogStyle': 'custom',
  'window.menuStyle': 'custom',
  'window.titleBarStyle': 'custom',
  'workbench.secondarySideBar.defaultVisibility': 'hidden',
  'workbench.startupEditor': 'none',
  'workbench.tips.enabled': false,
};

export type Profile = ReturnType<typeof createProfile>;

/** Everything on disk that one editor uses, all in one fresh folder. */
export function createProfile(options: EditorOptions) {
  const folder = makeFolder();
  const [home, data, extensions] = ['home', 'data', 'extensions'].map((name) => join(folder, name)) as [string, string, string];
  const workspace = options.workspace || join(folder, 'workspace');
  for (const path of [home, extensions, workspace]) mkdirSync(path, { recursive: true });
  writeFiles(workspace, options.files ?? {});
  const workspaceFile = options.moreFolders && join(folder, 'test.code-workspace');
  const folders = [workspace, ...(options.moreFolders ?? [])].map((path) => ({ path }));
  if (workspaceFile) writeFileSync(workspaceFile, JSON.stringify({ folders }));
  const settings = { ...QUIET_SETTINGS, 'workbench.colorTheme': THEMES[options.theme ?? 'dark'], ...options.settings };
  writeFiles(data, { 'User/settings.json': JSON.stringify(settings, null, 2) });

  const installed = inject('editor').extensions;
  const shoal = join(
    installed,
    readdirSync(installed).find((name) => name.startsWith('shoal.'))!,
  );
  symlinkSync(shoal, join(extensions, basename(shoal)), 'junction');
  for (const [index, source] of [join(import.meta.dirname, 'driver'), ...(options.extensions ?? [])].entries()) {
    cpSync(source, join(extensions, `extra-${index}`), { recursive: true });
  }

  const driver = new Driver();
  const env = {
    ...systemEnv(),
    HOME: home,
    SHOAL_HOME: join(folder, 'shoal'),
    TEST_DRIVER_SOCKET: driver.path,
    ...options.model?.env,
    ...options.env,
  };
  const flags = [
    '--user-data-dir',
    data,
    '--extensions-dir',
    extensions,
    ...(options.trusted === false ? [] : ['--disable-workspace-trust']),
  ];
  return { options, folder, workspace, workspaceFile, shoal, driver, env, flags };
}
