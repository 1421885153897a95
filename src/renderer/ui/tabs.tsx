import { Tabs as Primitive } from 'radix-ui';
import type { ReactNode } from 'react';

interface Props<Name extends string> {
  label: string;
  /** One that is undefined is left out. */
  tabs: Record<Name, ReactNode>;
  current: Name;
  onChange: (name: Name) => void;
}

export function Tabs<Name extends string>({ label, tabs, current, onChange }: Props<Name>) {
  // Radix makes element ids of the values, and a name may hold a space.
  const names = (Object.keys(tabs) as Name[]).filter((name) => name === current || tabs[name] !== undefined);
  return (
    <Primitive.Root
      value={String(names.indexOf(current))}
      onValueChange={(index) => onChange(names[Number(index)] ?? current)}
    >
      <Primitive.List className="tabs" aria-label={label}>
        {names.map((name, index) => (
          <Primitive.Trigger key={name} value={String(index)}>
            {name}
          </Primitive.Trigger>
        ))}
      </Primitive.List>
      <Primitive.Content value={String(names.indexOf(current))}>{tabs[current]}</Primitive.Content>
    </Primitive.Root>
  );
}
