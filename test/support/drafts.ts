import { posix } from 'node:path';
import { workflowFiles } from './workflow-files.ts';

/** The script with which an agent writes a workflow into `folder`. */
export function draftScript(folder, rounds, rest) {
  const name = posix.basename(folder);
  const writes = Object.entries(workflowFiles(name, rounds, rest)).map(
    ([path, text]) => `cat > ${path.replace(`.quarterdeck/workflows/${name}`, folder)} <<'EOF'\n${text}EOF`,
  );
  return [`mkdir -p ${folder}/briefs`, ...writes].join('\n');
}
