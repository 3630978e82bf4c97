import { execFileSync } from 'node:child_process';
import { run } from './index.js';

/** Runs a shell script, and gives what it prints. The shell only splits the words of our own commands, since `run` is far quicker. */
export async function runScript(script, cwd) {
  const shell = (line) => execFileSync('sh', ['-ec', line], { cwd, encoding: 'utf8', stdio: 'pipe' });
  let output = '';
  for (const line of script.replaceAll('\\\n', '').split('\n')) {
    const words = /^gen-policy (.*)/.exec(line)?.[1];
    const args = words && shell(`printf '%s\\0' ${words}`).split('\0').slice(0, -1);
    output += args ? (await run(args, { cwd })).stdout : shell(line);
  }
  return output;
}
