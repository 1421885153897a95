import type { SettingOrigin } from '../../shared/settings.ts';

export function OriginPill({ origin: { kind, name } }: { origin: SettingOrigin }) {
  const isClarvis = /[/\\]\.clarvis[/\\][^/\\]+$/.test(name);
  return (
    <span className="pill" title={name}>
      {kind === 'environment' ? `environment: ${name}` : `${kind} ${isClarvis ? '.clarvis ' : ''}file`}
    </span>
  );
}
