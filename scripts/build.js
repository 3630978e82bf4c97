// Compiles src/ into dist/, and bundles the entry points. It also runs as `prepare`, where a global install from git has no build tools yet.
import { execFileSync, execSync } from 'node:child_process';
import { existsSync, rmSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

// npm prepares a git URL with an install of its own. Under --global that links its temporary clone in place of the package.
const { _PACOTE_NO_PREPARE_: gitUrl, npm_config_global, npm_config_install_links } = process.env;
if (gitUrl && npm_config_global === 'true' && npm_config_install_links !== 'true') {
  console.error(
    'Error: npm cannot install a git URL globally without --install-links. Add that flag, and run it again.',
  );
  process.exit(1);
}

const compiler = 'node_modules/typescript/bin/tsc';
if (!existsSync(compiler)) {
  execSync('npm ci --include=dev --ignore-scripts --global=false --no-audit --no-fund', { stdio: 'inherit' });
}
rmSync('dist', { recursive: true, force: true });
execFileSync(process.execPath, [compiler], { stdio: 'inherit' });

const { bundle } = await import('./bundle.js');
await bundle();
