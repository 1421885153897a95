import type { Access } from '../../../shared/profiles.ts';
import type { WriteScope } from './scope.ts';

export const WORKSPACE_MOUNT = '/workspace';
export const TMP_MOUNT = '/tmp';

/** The files that one session sees. */
export interface StagedView {
  /** The real folder that is mounted at /workspace. */
  workspace: string;
  layerId: number;
  tmpLayerId: number;
  access: Access;
  /** Narrows write access to a part of the workspace. */
  scope?: WriteScope;
  /** Globs for the secret-looking files that may be used all the same. */
  allowedSecrets: string[];
}
