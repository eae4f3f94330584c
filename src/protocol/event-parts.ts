import * as z from 'zod';

const stamp = {
  seq: z.number(),
  /** Milliseconds since 1970. */
  at: z.number(),
  /** The next event belongs with this one: a reader takes both or neither. */
  more: z.literal(true).optional(),
};

type EventSchema<T extends string, S extends z.ZodRawShape> = z.ZodObject<{ type: z.ZodLiteral<T> } & typeof stamp & S>;

export function event<T extends string, S extends z.ZodRawShape>(type: T, shape: S): EventSchema<T, S> {
  return z.object({ type: z.literal(type), ...stamp, ...shape }) as EventSchema<T, S>;
}

export function agentEvent<T extends string, S extends z.ZodRawShape>(
  type: T,
  shape: S,
): EventSchema<T, { agent: z.ZodString } & S> {
  return event(type, { agent: z.string(), ...shape });
}
