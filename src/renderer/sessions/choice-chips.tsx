import { Bot, Cpu, Gauge, type LucideIcon } from 'lucide-react';
import type { SlashCommand } from '../composer/slash-commands.ts';
import { Menu } from '../ui/menu.tsx';

const ICONS: Record<string, LucideIcon> = { agent: Bot, model: Cpu, effort: Gauge };

interface Props {
  commands: SlashCommand[];
  /** The value in force, by the name of the command that sets it. */
  current: Record<string, string | null>;
}

export function ChoiceChips({ commands, current }: Props) {
  return commands.map(({ name, detail: purpose, options, run }) => {
    const Icon = ICONS[name];
    if (!Icon || !options?.length) return null;
    const chosen = current[name] ?? `no ${name}`;
    const items = options.map(({ value, detail }) => ({
      label: value,
      detail,
      checked: value === chosen,
      onSelect: () => run(value),
    }));
    return (
      <Menu key={name} heading={purpose} items={items}>
        <button
          type="button"
          className="pill"
          name={name}
          title={`${name}: ${chosen}`}
          aria-label={`${name}: ${chosen}`}
        >
          <Icon />
          {name === 'effort' && <span className="chip-name">effort: </span>}
          <span className="clip">{chosen}</span>
        </button>
      </Menu>
    );
  });
}
