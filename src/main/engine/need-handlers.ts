import type { CommandsOf, Handlers } from '../../shared/commands.ts';
import { Refusal } from '../../shared/errors.ts';
import { giveConsent, noteConsentAsked, wasConsentAsked } from '../core/approvals/consent.ts';
import { closeNeed, openNeeds } from '../core/approvals/needs.ts';
import { answerQuestion, giveVerdict, revokeApproval, standingApprovalsIn } from '../core/approvals/requests.ts';
import { secretFilesInGit } from '../core/secrets/workspace-secrets.ts';
import { shellIn } from '../sessions/shell-choice.ts';
import { switchModel } from '../features/workflows/runs/controls.ts';
import type { Using } from '../sessions/services.ts';

export function needHandlers(services: Using<'store' | 'sandbox' | 'configurationOf'>): Handlers<CommandsOf<'needs'>> {
  const { store } = services;
  return {
    'needs.list': () => openNeeds(store),
    'needs.answer': ({ needId, text }) => answerQuestion(store, needId, text),
    'needs.decide': ({ needId, verdict }) => giveVerdict(store, needId, verdict),
    'needs.switchModel': ({ needId, model }) => switchModel(services, needId, model),
    async 'needs.consent'({ workspace }) {
      const configuration = services.configurationOf(workspace);
      // Nobody should be asked to allow what cannot work.
      if (configuration.settings.commands.realShell !== 'never') await services.sandbox.check(workspace);
      return { shell: shellIn(services, configuration), wasAsked: wasConsentAsked(store, workspace) };
    },
    async 'needs.consentTerms'({ workspace }) {
      const { allowedSecrets, commands } = services.configurationOf(workspace).settings;
      const secretFiles = await secretFilesInGit(store, workspace, allowedSecrets);
      return { secretFiles, hasNetwork: commands.allowsNetwork };
    },
    'needs.decideConsent'({ workspace, allow }) {
      if (!allow) return noteConsentAsked(store, workspace);
      if (services.configurationOf(workspace).settings.commands.realShell === 'never')
        throw new Refusal('shell.real_shell is "never" in the settings. Change that first.');
      giveConsent(store, workspace);
    },
    'needs.allowed': ({ workspace }) => standingApprovalsIn(store, workspace),
    'needs.revoke': ({ workspace, approvalId }) => revokeApproval(store, workspace, approvalId),
    'needs.dismiss'({ needId }) {
      const kind = openNeeds(store).find(({ id }) => id === needId)?.kind;
      if (kind && kind !== 'run_budget' && kind !== 'session_budget') {
        throw new Refusal(`This ${kind} leaves the queue when you answer it.`);
      }
      closeNeed(store, needId);
    },
  };
}
