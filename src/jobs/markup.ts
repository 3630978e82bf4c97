export const STYLE = `
body { font: 15px/1.45 system-ui, sans-serif; color: #1f2933; background: #f5f6f8; max-width: 1180px; margin: 0 auto; padding: 20px; overflow-wrap: anywhere; }
h1 { margin: 0; font-size: 26px; }
h2 { margin: 0 0 10px; font-size: 17px; }
section, figure { background: white; border: 1px solid #dde1e6; border-radius: 8px; padding: 16px; margin: 0; min-width: 0; }
.quiet, dt, th { color: #5b6673; font-weight: normal; }
.grid { display: grid; gap: 14px; margin-top: 14px; grid-template-columns: repeat(auto-fill, minmax(min(340px, 100%), 1fr)); }
#browser { display: flex; flex-wrap: wrap; gap: 24px; margin-top: 14px; }
#board { width: min(400px, 80vw); height: min(400px, 80vw); }
#board coords { font-size: 11px; }
#board coords.files { left: 3px; bottom: 0; text-align: left; text-transform: none; }
#board coords.ranks { left: auto; right: 1px; top: -16px; }
#board coord { color: #4a3320; }
#detail { flex: 1 1 320px; }
#detail p { margin: 0 0 8px; }
#fen { font: 13px ui-monospace, monospace; }
#scroller { max-height: 285px; overflow-y: auto; }
button { font: inherit; padding: 3px 12px; }
input[type=range] { vertical-align: middle; width: 45%; }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap; }
th { position: sticky; top: 0; background: white; }
th, td { text-align: right; padding: 2px 10px; }
th:first-child, td:first-child { text-align: left; }
td:last-child { width: 40%; }
.bar { height: 11px; background: #2f6fb3; border-radius: 2px; }
.unsearched .bar { background: #d98a1f; }
dl { display: grid; grid-template-columns: repeat(auto-fill, minmax(205px, 1fr)); gap: 10px 16px; margin: 0; font-size: 14px; }
dd { margin: 0; font-weight: 600; }
#human-play { grid-template-columns: repeat(auto-fit, minmax(min(420px, 100%), 1fr)); }
#human-play:empty { display: none; }
#human-play p { margin: 8px 0 0; font-size: 13px; }
#overview { margin-top: 14px; }
`;

export const BODY = `
<h1 id="title"></h1>
<div id="subtitle" class="quiet"></div>
<noscript>This report needs JavaScript.</noscript>
<section id="overview"><dl id="figures"></dl></section>
<section id="browser">
  <div id="board" role="img" aria-label="The position, with the policy as arrows"></div>
  <div id="detail">
    <p><button id="previous">Previous</button> <button id="next">Next</button> <span id="place" class="quiet"></span></p>
    <p id="caption"></p>
    <p id="fen"></p>
    <p><label>Temperature <input id="temperature" type="range" min="-2.5" max="0.5" step="any"></label> <output id="setting"></output> <button id="reset">Reset</button></p>
    <div id="scroller"><table>
      <thead><tr><th>Move</th><th>Score</th><th>Depth</th><th>Probability</th><th>orange: unsearched</th></tr></thead>
      <tbody id="moves"></tbody>
    </table></div>
  </div>
</section>
<div id="human-play" class="grid"></div>
<div id="charts" class="grid"></div>
`;
