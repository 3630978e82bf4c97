// Compiles src/ into dist/, and bundles the entry points. It also runs as `prepare`, where a global install from git has no build tools yet.
import { execFileSync, execSync } from 'node:child_process';
import { existsSync, rmSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const compiler = 'node_modules/typescript/bin/tsc';
if (!existsSync(compiler)) {
  execSync('npm ci --include=dev --ignore-scripts --global=false --no-audit --no-fund', { stdio: 'inherit' });
}
rmSync('dist', { recursive: true, force: true });
execFileSync(process.execPath, [compiler], { stdio: 'inherit' });

const { bundle } = await import('./bundle.js');
await bundle();
