import { Command } from 'cmdk';
import { useState } from 'react';
import { closeOverlay, openOverlay } from '../navigation/place.ts';
import { Shortcut } from '../ui/shortcut.tsx';
import type { Action } from './actions.ts';
import { matchingGroups } from './matching.ts';
import { PaletteFrame } from './palette-frame.tsx';
import { useActionGroups } from './use-action-groups.ts';

function searchFor(query: string): Action {
  return {
    label: `Find “${query}” in sessions, results and mail`,
    onSelect: () => openOverlay({ kind: 'search', query }),
  };
}

export function Palette() {
  const [search, setSearch] = useState('');
  const query = search.trim();
  const groups = matchingGroups(useActionGroups(), query);
  if (query) groups.push({ heading: 'Search', actions: [searchFor(query)] });
  return (
    <PaletteFrame title="Command palette">
      <Command label="Search or run" shouldFilter={false} loop>
        <Command.Input placeholder="Search or run…" value={search} onValueChange={setSearch} />
        <Command.List>
          {groups.map(({ heading, actions }) => (
            <Command.Group key={heading} heading={<span className="caption">{heading}</span>}>
              {actions.map(({ label, detail, letter, onSelect }, index) => (
                <Command.Item
                  key={`${index} ${label}`}
                  value={`${heading} ${index} ${label}`}
                  className="menu-item"
                  onSelect={() => {
                    closeOverlay();
                    onSelect();
                  }}
                >
                  <span className="grow clip">{label}</span>
                  {detail && <span className="clip muted small palette-detail">{detail}</span>}
                  {letter && <Shortcut letter={letter} />}
                </Command.Item>
              ))}
            </Command.Group>
          ))}
        </Command.List>
      </Command>
    </PaletteFrame>
  );
}
