import type { CommandsOf, Handlers } from '../../shared/commands.ts';
import { Refusal } from '../../shared/errors.ts';
import { planShipping, ship, shipmentOf, type Shipping } from '../features/changes/shipping/shipping.ts';

export function shippingHandlers(shipping: Shipping): Handlers<CommandsOf<'shipping'>> {
  /** By the id of the set. */
  const underWay = new Map<string, AbortController>();
  return {
    'shipping.plan': (choices) => planShipping(shipping, choices),

    async 'shipping.ship'(order) {
      if (underWay.has(order.id)) throw new Refusal('These changes are being committed or pushed already.');
      const stop = new AbortController();
      underWay.set(order.id, stop);
      try {
        return await ship({ ...shipping, signal: AbortSignal.any([shipping.signal, stop.signal]) }, order);
      } finally {
        underWay.delete(order.id);
      }
    },

    'shipping.stop': ({ id }) =>
      underWay.get(id)?.abort(new Refusal('You stopped it there. Trying again does the rest.')),
    'shipping.status': ({ id }) => shipmentOf(shipping, id),
  };
}
