import { codeBlock, markdownTable } from '../dataset/card/markdown.js';
import { holdoutSection } from '../dataset/card/origin.js';
import { MANIFEST_FILE, type TokensManifest, VOCABULARY_FILE } from '../store/manifest.js';
import { holdoutOf } from '../store/parents.js';
import { formatCount, plural } from '../text.js';

/** A token folder has no card, but a repository needs one for its licence. The viewer cannot show these files. */
export function makeTokensCard(manifest: TokensManifest, license: string | undefined): string {
  const { games_kept, tokens, splits } = manifest;
  const [first] = Object.keys(splits);
  const snippet = `import numpy as np

tokens = np.memmap("${first}.bin", dtype="<u2", mode="r")
offsets = np.memmap("${first}.offsets.bin", dtype="<u8", mode="r")
first_game = tokens[offsets[0] : offsets[1]]`;
  const yaml = [...(license ? [`license: "${license}"`] : []), 'tags:\n- chess\n- gen-policy\nviewer: false'];
  const table = Object.entries(splits).map(([name, split]) => [
    `\`${name}\``,
    formatCount(split.games),
    formatCount(split.tokens),
  ]);
  const sections = [
    `---\n${yaml.join('\n')}\n---`,
    '# Chess games as move tokens',
    `${plural(games_kept, 'game')} in ${plural(tokens, 'token')}. Each game is \`<bos>\`, its moves in UCI and \`<eos>\`; ` +
      `a token's id is its place in \`${VOCABULARY_FILE}\`. \`SPLIT.ids.txt\` has each game's id.`,
    codeBlock('python', snippet),
    markdownTable(['Split', 'Games', 'Tokens'], table),
    ...holdoutSection(holdoutOf(manifest)),
    `\`${MANIFEST_FILE}\` names the sources and the filters, and holds the hash of every file; \`gen-policy verify .\` checks them. ` +
      'The games keep the terms of their sources.',
  ];
  return `${sections.join('\n\n')}\n`;
}
