const PARTS = { weekday: 'short', month: 'short', day: 'numeric' } as const;
const THIS_YEAR = new Intl.DateTimeFormat(undefined, PARTS);
const OTHER_YEAR = new Intl.DateTimeFormat(undefined, { ...PARTS, year: 'numeric' });

/** With a time of day, a date is read as local. */
export function dayName(day: string): string {
  const date = new Date(`${day}T12:00`);
  return (date.getFullYear() === new Date().getFullYear() ? THIS_YEAR : OTHER_YEAR).format(date);
}
