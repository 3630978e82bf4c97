// Preloaded into the command, and so into its threads, to fail at one exact file operation.
// SABOTAGE is JSON: { call, kill } dies before that call on a matching path; { full } and { hang } hit its write.
const files = require('node:fs/promises');

const { call, kill, full, hang } = JSON.parse(process.env.SABOTAGE);
const { open } = files;

if (kill) {
  const original = files[call];
  files[call] = (...args) => {
    if (args.some((arg) => String(arg).includes(kill))) process.kill(process.pid, 'SIGKILL');
    return original(...args);
  };
}

files.open = async (path, ...rest) => {
  const file = await open(path, ...rest);
  if (full && String(path).includes(`${full}.`)) {
    file.writeFile = () => Promise.reject(Object.assign(new Error('no space'), { code: 'ENOSPC', syscall: 'write' }));
  }
  if (hang && String(path).includes(`${hang}.`)) {
    process.stderr.write('hanging\n');
    file.sync = () => new Promise((resolve) => setTimeout(resolve, 1e6));
  }
  return file;
};

require('node:module').syncBuiltinESMExports();
