import { FileRefusal } from './file-error.ts';
import { MAX_NAME_BYTES, MAX_PATH_BYTES } from './limits.ts';
import { homeOf, type MountPoint } from './mounts.ts';
import { pathWithin, splitPath } from './paths.ts';
import { scopeJudge } from './scope.ts';
import { secretMatcher } from './secret-files.ts';
import type { Kind } from './version.ts';
import { TMP_MOUNT, WORKSPACE_MOUNT, type StagedView } from './view.ts';

export const IN_GIT_FOLDER = /(?:^|\/)\.git(?:\/|$)/i;

/** What a view may do. Paths are absolute with every link resolved, so a link grants nothing. */
export class Permissions {
  readonly #access: StagedView['access'];
  readonly #isSecret: (path: string) => boolean;
  readonly #ruleAgainst: ReturnType<typeof scopeJudge>;
  readonly #points: MountPoint[];

  constructor({ access, allowedSecrets, scope = [] }: StagedView, points: MountPoint[] = []) {
    this.#points = points;
    this.#access = access;
    this.#isSecret = secretMatcher(allowedSecrets);
    this.#ruleAgainst = scopeJudge(scope);
  }

  checkRead(path: string): void {
    const inWorkspace = pathWithin(WORKSPACE_MOUNT, path);
    if (inWorkspace && this.#isSecret(inWorkspace)) {
      throw new FileRefusal(
        `${path} looks like a secret, so it cannot be read or changed. A person can allow it with shell.allow_secrets in settings.json.`,
      );
    }
  }

  checkWrite(path: string, kind: Kind): void {
    if (Buffer.byteLength(path) > MAX_PATH_BYTES || Buffer.byteLength(splitPath(path).name) > MAX_NAME_BYTES) {
      throw new FileRefusal(`A name can have ${MAX_NAME_BYTES} bytes and a path ${MAX_PATH_BYTES}. Use a shorter one.`);
    }
    if (pathWithin(TMP_MOUNT, path)) return;
    const point = this.#points.find((candidate) => pathWithin(homeOf(candidate), path) !== undefined);
    if (point?.editable && path !== homeOf(point)) return;
    if (point) {
      throw new FileRefusal(
        point.editable
          ? `${point.path} is a mount, so only what is inside it can be changed.`
          : `${point.path} is a read-only mount. Copy a file out of it to change it.`,
      );
    }
    const inWorkspace = pathWithin(WORKSPACE_MOUNT, path);
    if (!inWorkspace) {
      throw new FileRefusal(`${path} cannot be changed: only what is inside ${WORKSPACE_MOUNT} or ${TMP_MOUNT} can.`);
    }
    if (this.#access !== 'write') {
      throw new FileRefusal(
        `${path} cannot be changed: ${WORKSPACE_MOUNT} is read-only without the edit_workspace grant. Keep notes in ${TMP_MOUNT}.`,
      );
    }
    if (IN_GIT_FOLDER.test(inWorkspace)) {
      throw new FileRefusal(`${path} cannot be changed: .git is read-only. Edit the working files instead.`);
    }
    const rule = this.#ruleAgainst(inWorkspace, kind);
    if (rule) throw new FileRefusal(`${path} cannot be changed: ${rule.reason}`);
    if (kind === 'file') this.checkRead(path);
  }
}
