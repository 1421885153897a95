import { Check } from 'lucide-react';
import { DropdownMenu } from 'radix-ui';
import type { ReactElement, ReactNode } from 'react';

export interface MenuItem {
  label: string;
  detail?: string;
  marks?: ReactNode;
  checked?: boolean;
  onSelect: () => void;
}

export function Menu({ heading, items, children }: { heading?: string; items: MenuItem[]; children: ReactElement }) {
  return (
    <DropdownMenu.Root modal={false}>
      <DropdownMenu.Trigger asChild>{children}</DropdownMenu.Trigger>
      <DropdownMenu.Portal>
        <DropdownMenu.Content className="menu" align="start" sideOffset={6} collisionPadding={8}>
          {heading && <DropdownMenu.Label className="menu-heading muted small">{heading}</DropdownMenu.Label>}
          {items.map(({ label, detail, marks, checked, onSelect }, index) => (
            <DropdownMenu.Item key={`${index} ${label}`} className="menu-item" onSelect={onSelect}>
              <div className="grow">
                <div>{label}</div>
                {detail && <div className="muted small">{detail}</div>}
              </div>
              {marks}
              {checked && <Check role="img" aria-label="current" />}
            </DropdownMenu.Item>
          ))}
        </DropdownMenu.Content>
      </DropdownMenu.Portal>
    </DropdownMenu.Root>
  );
}
