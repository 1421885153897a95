import { InvalidArgumentError } from 'commander';
import { formatNumber } from '../../shared/format.ts';
import { wholeNumber } from '../shell/program-arguments.ts';

export function countUpTo(most: number): (text: string) => number {
  return (text) => {
    const count = wholeNumber(text);
    if (count < 1 || count > most) throw new InvalidArgumentError(`It must be from 1 to ${formatNumber(most)}.`);
    return count;
  };
}
