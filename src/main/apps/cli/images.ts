import { readFile, stat } from 'node:fs/promises';
import { Option } from 'commander';
import { messageOf, Refusal } from '../../../shared/errors.ts';
import { attach, MAX_IMAGE_BYTES } from '../../../shared/images.ts';
import type { Invocation } from './invocation.ts';

export function imageOption(flags: string, description: string): Option {
  return new Option(flags, `${description}; repeat for each`).argParser((file, earlier: string[] | undefined) => [
    ...(earlier ?? []),
    file,
  ]);
}

/** Stores the files, and gives their references. */
export async function attachFiles({ engine }: Invocation, files: string[]): Promise<string[]> {
  const references: string[] = [];
  for (const file of files) {
    try {
      const found = await stat(file).catch(() => undefined);
      if (!found?.isFile()) throw new Refusal('There is no such file.');
      if (found.size > MAX_IMAGE_BYTES)
        throw new Refusal(`The image is over ${MAX_IMAGE_BYTES / 1_000_000} MB. Scale it down, or save it as a JPEG.`);
      references.push(await engine.invoke('images.attach', { data: await readFile(file, 'base64') }));
    } catch (error) {
      throw new Refusal(`Nothing was sent. ${file}: ${messageOf(error)}`);
    }
  }
  return references;
}

/** Each image is `ARG=FILE`, or a bare file, which joins the first arg. */
export async function withImages(invocation: Invocation, args: Record<string, string>, images: string[] = []) {
  const names = Object.keys(args);
  const joined = { ...args };
  for (const image of images) {
    const named = names.find((name) => image.startsWith(`${name}=`));
    const name = named ?? names[0];
    if (name === undefined) throw new Refusal('An image joins an argument of the workflow. Give one with --arg.');
    const file = named ? image.slice(named.length + 1) : image;
    joined[name] = attach(joined[name] ?? '', await attachFiles(invocation, [file]));
  }
  return joined;
}
