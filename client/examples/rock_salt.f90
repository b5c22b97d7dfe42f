! The Madelung constant of rock salt, and the force on an ion pushed off its site.
program rock_salt
   use, intrinsic :: iso_c_binding, only: c_double, c_loc, c_ptr
   use coulomb
   implicit none

   ! Each column is a cell vector or an atom. Neighbours are 1 apart.
   real(c_double), target :: cell(3, 3) = reshape([0, 1, 1, 1, 0, 1, 1, 1, 0], [3, 3])
   real(c_double), target :: positions(3, 2) = reshape([0, 0, 0, 1, 0, 0], [3, 2])
   real(c_double), target :: charges(2) = [1, -1], forces(3, 2)

   type(c_ptr) :: connection, system
   type(coulomb_description) :: crystal
   type(coulomb_step) :: step
   type(coulomb_result) :: result
   integer :: push

   crystal = coulomb_description(atoms=2, coulomb_constant=1, cell=c_loc(cell), &
                                 positions=c_loc(positions), charges=c_loc(charges))
   step = coulomb_step(positions=c_loc(positions), forces=c_loc(forces), flags=COULOMB_STEP_ENERGY)

   call check(coulomb_connect(coulomb_connect_options(flags=COULOMB_CONNECT_OR_START), connection))
   call check(coulomb_create(connection, crystal, coulomb_options(tolerance=1d-8), system))
   do push = 0, 2
      positions(1, 1) = 0.1d0*push
      call check(coulomb_evaluate(system, step, result))
      print '("x = ", f3.1, ": energy ", f10.7, ", force ", f8.5)', &
         positions(1, 1), result%energy, forces(1, 1)
   end do
   call coulomb_disconnect(connection) ! and the system with it

contains

   subroutine check(status)
      integer, intent(in) :: status
      if (status /= COULOMB_OK) error stop coulomb_last_error()
   end subroutine
end program
