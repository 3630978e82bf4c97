// Preloaded into a measured command: reports its own peak memory and CPU, without its engines', on descriptor 3.
import { existsSync, readFileSync, writeSync } from 'node:fs';

process.on('exit', () => {
  const { maxRSS, userCPUTime, systemCPUTime } = process.resourceUsage();
  const path = `/proc/self/task/${process.pid}/schedstat`;
  const mainSeconds = existsSync(path) ? Number.parseInt(readFileSync(path, 'utf8'), 10) / 1e9 : null;
  // On Linux maxRSS starts from the size of the process that started this one.
  const ownPeak =
    mainSeconds === null ? maxRSS : Number(/VmHWM:\s*(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))[1]);
  writeSync(
    3,
    JSON.stringify({
      peakMb: Math.round((ownPeak * 1024) / 1e6),
      cpuSeconds: (userCPUTime + systemCPUTime) / 1e6,
      mainSeconds,
    }),
  );
});
