#!/bin/bash
#SBATCH --job-name=coulomb
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=4
#SBATCH --gpus-per-node=1
#SBATCH --time=01:00:00

# sbatch job.sbatch COMMAND [ARGUMENT]..., with coulombd's bin folder on the PATH.
# Each task gets daemons of its own, which serve the command and whatever it starts.
exec srun --cpus-per-task="$SLURM_CPUS_PER_TASK" coulombd-run -- "$@"
