(* Allocates inside an effect handler, so that it runs on a fiber's stack and the collector on the thread's. *)
let[@inline never] rec build n list = if n = 0 then list else build (n - 1) ((n, float n) :: list)

let[@inline never] in_fiber () =
  let total = ref 0 in
  while Sys.time () < 0.5 do
    total := !total + List.length (build 100_000 [])
  done;
  !total

let[@inline never] with_handler () = 1 + Effect.Deep.try_with in_fiber () { effc = (fun _ -> None) }
let () = exit (if with_handler () > 0 then 0 else 1)
