import type { CommandsOf, Handlers } from '../../shared/commands.ts';
import { planShipping, ship, shipmentOf, type Shipping } from '../features/changes/shipping/shipping.ts';

export function shippingHandlers(shipping: Shipping): Handlers<CommandsOf<'shipping'>> {
  return {
    'shipping.plan': (choices) => planShipping(shipping, choices),
    'shipping.ship': (order) => ship(shipping, order),
    'shipping.status': ({ id }) => shipmentOf(shipping, id),
  };
}
