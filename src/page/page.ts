// A self-contained web page. Its script and style are bundled at build time from a feature's `page/` folder.

import { readFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { InputError } from '../errors.js';
import { makeFolder, writeDurably } from '../io/durable.js';
import { assertWritable, startsWith, statIfPresent } from '../io/files.js';
import { compiledUrl } from '../io/package.js';

const FOLDERS = { report: 'inspect/page', rate: 'rating/rate/page', play: 'rating/play/page' };

type PageName = keyof typeof FOLDERS;

const NO_NETWORK = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:";

const titleOf = (name: PageName): string => `<title>gen-policy ${name}</title>`;

/** The page inserts `data` as text, never as markup. Only the game may talk to its server. */
export async function makePage(name: PageName, data: object): Promise<string> {
  const [script, style, body] = await Promise.all(
    ['main.js', 'style.css', 'body.html'].map((file) => readFile(compiledUrl(`${FOLDERS[name]}/${file}`), 'utf8')),
  );
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="${NO_NETWORK}${name === 'play' ? "; connect-src 'self'" : ''}">
<link rel="icon" href="data:,">
${titleOf(name)}
<style>${style}</style>
${body}
<script id="data" type="application/json">${JSON.stringify(data).replaceAll('<', '\\u003c')}</script>
<script>${script}</script>
</html>
`;
}

/** For before the work begins. A page replaces only one that the same command wrote. */
export async function checkPagePath(output: string, name: PageName): Promise<void> {
  if (!/\.html?$/i.test(output))
    throw new InputError(`a report is a web page, so --output ${output} must end in .html.`);
  const stats = statIfPresent(output);
  if (stats && !(await startsWith(output, (head) => !head || head.includes(titleOf(name)), 1024))) {
    const what = stats.isDirectory() ? 'a folder' : `not a page that \`${name}\` wrote`;
    throw new InputError(`${output} is ${what}, and is not replaced. Choose another --output.`);
  }
  assertWritable(dirname(output));
}

export async function writePage(output: string, name: PageName, data: object): Promise<void> {
  const page = await makePage(name, data);
  await makeFolder(dirname(output));
  await writeDurably(output, page);
}
