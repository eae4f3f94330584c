import type { TrajectoryAction } from '../../src/protocol/view/messages';
import { request } from '../common/host';

export const act = (action: TrajectoryAction): void => void request(action);
