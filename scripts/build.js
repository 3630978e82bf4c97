// Compiles src/ into dist/. It also runs as `prepare`, where a global install from git has no build tools yet.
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

// A page is one script, one style sheet and its markup. They take the place of what the compiler wrote for it.
const { build } = await import('esbuild');
rmSync('dist/web', { recursive: true });
await build({
  entryPoints: ['main.ts', 'style.css', 'body.html'].map((name) => `src/web/report/${name}`),
  outdir: 'dist/web/report',
  loader: { '.html': 'copy' },
  bundle: true,
  minify: true,
});
