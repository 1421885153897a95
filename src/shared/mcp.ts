/** A server that is in force, as far as is known without contacting it. */
export interface McpServerView {
  name: string;
  /** Without the arguments or the query, which may hold a secret. */
  address: string;
  /** Null for a server that takes no sign-in: one on stdio, or with an Authorization header of its own. */
  isSignedIn: boolean | null;
}

export type McpTest =
  | { outcome: 'works'; tools: { name: string; summary: string }[] }
  | { outcome: 'needs sign-in' | 'fails'; cause: string };
