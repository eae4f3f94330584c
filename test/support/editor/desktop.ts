import { _electron } from 'playwright-core';
import type { EditorWindow } from './code-server';
import type { Profile } from './profile';

export function desktopArguments(profile: Profile) {
  const folder = profile.options.workspace === false ? [] : [profile.workspaceFile ?? profile.workspace];
  return [
    ...folder,
    ...profile.flags,
    '--skip-welcome',
    '--skip-release-notes',
    '--disable-updates',
    '--password-store=basic',
    '--use-mock-keychain',
  ];
}

export async function openDesktop(program: string, profile: Profile): Promise<EditorWindow> {
  const { width = 1280, height = 800 } = profile.options;
  const app = await _electron.launch({
    executablePath: program,
    args: [...desktopArguments(profile), '--no-sandbox'],
    env: profile.env,
  });
  const page = await app.firstWindow();
  await page.setViewportSize({ width, height });
  return { page, close: () => app.close() };
}
