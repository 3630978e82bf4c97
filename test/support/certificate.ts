import { execFileSync } from 'node:child_process';
import { newPath, shared } from './index.js';

/** The paths of a key and a certificate for loopback, by address and by name. */
export const certificate = shared(() => {
  const [key, cert] = [newPath('key.pem'), newPath('cert.pem')];
  const request = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1,DNS:localhost';
  execFileSync('openssl', [...request.split(' '), '-keyout', key, '-out', cert], { stdio: 'pipe' });
  return { key, cert };
});
