import { dirname } from 'node:path';
import { CARRIER, findElectron, isSpareElectron } from '../setup/electron.js';
import { readJson } from '../tools.js';
import { writeCommands } from './commands.js';

const { files, productName } = readJson('package.json');
const repository = process.env.GITHUB_REPOSITORY && `${process.env.GITHUB_SERVER_URL}/${process.env.GITHUB_REPOSITORY}`;

/** electron-builder's settings. Each system and processor builds its own app, as npm installs only its own binaries. */
export default {
  appId: 'app.quarterdeck.desktop',
  artifactName: '${name}-${version}-${os}-${arch}.${ext}',
  icon: 'resources/icons/app.png',
  extraMetadata: { author: { name: productName }, homepage: repository },
  publish: null,
  files: [
    'bin',
    'LICENSE',
    ...files,
    '!**/node_modules/better-sqlite3/{deps,src}',
    '!**/node_modules/node-pty/{deps,src,third_party}',
    '!**/node_modules/{better-sqlite3,fs-native-extensions,node-pty}/prebuilds/!(${platform}-${arch}*){,/**}',
    '!**/node_modules/**/*.{bare,map,pdb}',
  ],
  // bash, git and ripgrep read the app's files, and none of them can see into an archive.
  asar: false,
  // The native modules use Node-API, so one build serves Node and Electron.
  npmRebuild: false,
  electronLanguages: ['en-US', 'en'],
  ...(isSpareElectron() && { electronDist: dirname(findElectron()), electronVersion: CARRIER.electronVersion }),
  electronFuses: {
    // Seats and the three commands run on it.
    runAsNode: true,
    // Off, it would take NODE_EXTRA_CA_CERTS with it, which model calls need behind a TLS proxy.
    enableNodeOptionsEnvironmentVariable: true,
    enableNodeCliInspectArguments: false,
    grantFileProtocolExtraPrivileges: false,
    resetAdHocDarwinSignature: true,
  },
  afterPack: writeCommands,
  linux: {
    // A .deb is not valid without a home page.
    target: repository ? ['AppImage', 'deb'] : ['AppImage'],
    // A .deb puts this name on the PATH, where `quarterdeck` is the command line's.
    executableName: 'quarterdeck-desktop',
    category: 'Development',
    maintainer: productName,
  },
  deb: { recommends: ['bubblewrap (>= 0.11)', 'git'] },
  mac: {
    target: 'dmg',
    category: 'public.app-category.developer-tools',
    // With no certificate it is signed ad hoc, and the hardened runtime would then refuse its own libraries.
    ...(!process.env.CSC_LINK && !process.env.CSC_NAME && { identity: '-', hardenedRuntime: false }),
  },
  win: { target: 'nsis' },
  nsis: { oneClick: false },
};
